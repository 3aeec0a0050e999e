"""Users' Python code: finding it, identifying it, and running it so that it cannot take a run down."""
