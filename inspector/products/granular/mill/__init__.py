"""The process of granular product: windows of frames, and the roll gap."""
