"""What every service needs: the open archive, its caches and networks, and the shape of results."""
