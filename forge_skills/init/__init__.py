"""`forge init`: wiring forge into agents, checking that wiring, and taking it out."""
