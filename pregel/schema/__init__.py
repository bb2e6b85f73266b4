"""What all interfaces have in common: the records that they show, and how they name options in messages."""
