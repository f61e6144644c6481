"""The text files of Netica, whose format is called DNET."""
