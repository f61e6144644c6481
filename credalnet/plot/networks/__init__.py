"""The picture of a network: its layers, the places of its cards, and the drawing."""
