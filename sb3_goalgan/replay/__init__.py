"""One store of trajectories, the windows read from it, and hindsight replay."""
