"""Changes to a network's graph and names, under which its statements keep their meaning."""
