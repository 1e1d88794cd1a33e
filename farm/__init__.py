"""Build PyTorch for NVIDIA Jetson boards, and prove it on them."""
