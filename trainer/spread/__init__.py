"""Work in other processes and on other machines: collectors, and the trials of a sweep."""
