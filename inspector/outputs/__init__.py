"""What a line serves and stores. Each output is a process of its own, beside the control loop."""
