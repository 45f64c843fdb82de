from events import store


def export(events):
    return [event["name"] for event in store.read_hot(events)]
