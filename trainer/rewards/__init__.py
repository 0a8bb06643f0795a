"""What an agent is rewarded for, beside what its game pays."""
