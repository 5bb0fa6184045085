"""Two papers in full: approximated cross entropy (ACE), and n-grams of acoustic events."""
