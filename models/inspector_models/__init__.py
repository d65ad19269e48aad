"""Tables, fusion networks and the model folder: arrays in, arrays out."""
