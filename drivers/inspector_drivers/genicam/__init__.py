"""GenICam cameras, through harvesters in a process of their own."""
