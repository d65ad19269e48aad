"""What a line keeps in its `state_dir`: the journal, recordings and reviews."""
