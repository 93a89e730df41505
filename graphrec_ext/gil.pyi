"""For other extensions alone: see gil.pxd."""
