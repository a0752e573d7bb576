"""What the games share: physics, rays and drawing in Numba, and jointed bodies on MuJoCo."""
