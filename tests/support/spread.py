"""Real outposts and liaisons in this process. Each game has its own, and every message is pickled."""

import functools
import pickle
from concurrent.futures import Future

from tests.support.training import Training
from trainer.collect.courier import Courier
from trainer.spread.liaison import Liaison
from trainer.spread.outpost import Outpost


class _Wire:
    def __init__(self, liaison):
        self._liaison = liaison

    def ask(self, question):
        return pickle.loads(pickle.dumps(self._liaison.answer_to(pickle.loads(pickle.dumps(question)))))

    def post(self, question):
        answer = Future()
        answer.set_result(self.ask(question))
        return answer


class Spread(Training):
    courier_class = functools.partial(Courier, has_one_game=False, is_spread=True)

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.outposts, self.liaisons, self.orders, self._active = {}, [], [], set()

    def outpost(self, game):
        if game not in self.outposts:
            self.liaisons.append(liaison := Liaison(self.director, len(self.liaisons), 0, self._active))
            self.outposts[game] = Outpost(_Wire(liaison), len(self.liaisons) - 1)
            self.conclude(game)
        return self.outposts[game]

    def respond(self, steps, game=0):
        actions = self.outpost(game).collector.respond(game, steps)
        self.conclude(game)
        return actions

    def conclude(self, game):
        if orders := self.outposts[game].collector.take_orders(game):
            self.orders.append((game, orders))

    def flush(self):
        for outpost in self.outposts.values():
            outpost.send_the_rest()
