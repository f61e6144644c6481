"""The review of judgements: conflicts, their repair, and sentences that add nothing."""
