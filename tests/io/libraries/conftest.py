from tiny_libraries import *  # noqa: F403
