from small_fits import *  # noqa: F403
