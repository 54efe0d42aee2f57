"""Score to song: plan, singer, harmoniser, backing and mix."""
