"""The public modules of the package `mlagents_envs`. A script only changes its import prefix."""

# Scripts compare these with ML-Agents' releases, so they name the release whose API this is.
__version__ = "1.1.0"
__release_tag__ = "release_22"
