"""The public modules of the package `mlagents_envs`. A script only changes its import prefix."""
