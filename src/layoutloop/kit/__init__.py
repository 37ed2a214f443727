"""Brand kits, and the looks that stand in for one."""
