"""What a forked process does for a call. It has a module of its own, so that a fork can find it."""

import os

from fbetacut.api.command import answer
from tests.forks import adopt


def answer_in_fork(request, folder, env, logs, pipe):
    os.chdir(folder)
    adopt(env, logs)
    said = []
    pipe.send((answer(request, said.append), said))
