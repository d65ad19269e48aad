"""The process of slabs: one result for each, with its part id, queued for the PLC."""
