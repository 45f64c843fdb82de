HOT_DAYS = 30


def read_hot(events):
    """Only the events of the hot tier."""
    return [event for event in events if event["age"] <= HOT_DAYS]


def read_all(events):
    """The whole history, archive included."""
    return list(events)
