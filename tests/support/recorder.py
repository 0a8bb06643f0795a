"""The simplest trainer: it answers zeros, and keeps what it is told."""

from communicator.game import Actions
from communicator.unity.conversation import Conversation, Setup, parse_request
from tests.support import captures


class Recorder:
    def __init__(self):
        self.steps, self.stats, self.notices, self.forget_count = [], [], [], 0

    def check(self, first_steps):
        pass

    def respond(self, exchange):
        self.steps += exchange
        return [Actions.idle(steps) for steps in exchange]

    def take_orders(self):
        return None

    def record_stats(self, stats):
        self.stats += stats

    def forget_agents(self):
        self.forget_count += 1

    def notify(self, message, is_warning=False):
        self.notices.append(message)


def decode_capture(name, package_version=None):
    """The recorder after the capture, and our reply to each request."""
    recorder = Recorder()
    conversation = Conversation(Setup(), recorder)
    messages = [parse_request(request) for request in captures.frames(name)[0]]
    if package_version:
        messages[0].output.introduction.package_version = package_version
    return recorder, [conversation.reply_to(message) for message in messages]
