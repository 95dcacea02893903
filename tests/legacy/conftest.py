from magphys_fixtures import *  # noqa: F403
