"""Git mirrors and the forges that host them."""
