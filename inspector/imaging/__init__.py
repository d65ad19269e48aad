"""What every product needs to handle pixels."""
