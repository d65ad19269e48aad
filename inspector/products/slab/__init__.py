"""Stone slabs, after Caldas Pinto, Pina, Ramos and Ramalho."""
