"""A GenTL producer that shows the simulators' scenes to any GenICam program in Python."""
