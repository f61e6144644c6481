"""Commands that ask what a conclusion rests on."""
