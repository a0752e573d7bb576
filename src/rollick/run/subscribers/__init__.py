"""The features of a run, one to a file. Every `Subscriber` in this package is used, unlisted."""
