from events.store import read_hot


def recent_count(events):
    return len(read_hot(events))
