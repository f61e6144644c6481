"""The linear relaxation, the credit and probes that sharpen it, and branch and bound."""
