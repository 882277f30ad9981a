"""The networks, the diffusion process, and the bundle that a trained model is stored as."""
