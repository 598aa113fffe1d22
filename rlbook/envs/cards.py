"""Blackjack as a table, so that Monte Carlo estimates have an exact answer to meet."""

from collections import defaultdict
from itertools import product

import numpy as np

from rlbook.tabular.mdp import MDP

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # an endless deck; 1 is the ace
STICK, HIT = 0, 1
LOST, DRAWN, WON = 200, 201, 202

Hand = tuple[int, bool]  # the total, and whether an ace in it counts as 11


def blackjack_state(total: int, dealer: int, usable_ace: bool) -> int:
    """The number of a state. `values[:200].reshape(10, 10, 2)` has these three as its axes."""
    if not (12 <= total <= 21 and 1 <= dealer <= 10):
        raise ValueError(
            f"the total must be from 12 to 21 and the dealer's card from 1 to 10, not {total}, {dealer}"
        )
    return (total - 12) * 20 + (dealer - 1) * 2 + bool(usable_ace)


def blackjack() -> MDP:
    """Blackjack with an endless deck. Action 0 sticks and 1 hits, and the game pays −1, 0 or 1.

    Cards are dealt until the player has at least 12, since there is nothing to decide before. The dealer
    draws to 17. A two-card 21 is nothing special, as in Gymnasium's `Blackjack-v1` with `sab=False`. States
    0 to 199 are numbered by `blackjack_state`, and the last three are terminal: lost, drawn and won.
    """
    transitions = np.zeros((203, 2, 203))
    start = np.zeros(203)
    dealt = _draw_until((0, False), 12)
    for dealer in CARDS:
        finishes = _draw_until(_add((0, False), dealer), 17)
        for total, ace in product(range(12, 22), (False, True)):
            state = blackjack_state(total, dealer, ace)
            start[state] = dealt[total, ace] * CARDS[dealer]
            for (theirs, _), chance in finishes.items():
                transitions[state, STICK, WON if theirs > 21 else DRAWN + np.sign(total - theirs)] += chance
            for card, chance in CARDS.items():
                new, new_ace = _add((total, ace), card)
                transitions[state, HIT, LOST if new > 21 else blackjack_state(new, dealer, new_ace)] += chance
    rewards = np.zeros_like(transitions)
    rewards[:, :, LOST], rewards[:, :, WON] = -1, 1
    return MDP.from_arrays(transitions, rewards, terminal=[LOST, DRAWN, WON], start=start)


def _add(hand: Hand, card: int) -> Hand:
    low_total = hand[0] - 10 * hand[1] + card
    usable = (hand[1] or card == 1) and low_total <= 11
    return low_total + 10 * usable, usable


def _draw_until(hand: Hand, enough: int) -> dict[Hand, float]:
    """The chance of each final hand, for someone who draws while their total is below `enough`."""
    drawing = {hand: 1.0}
    final = defaultdict(float)
    while drawing:
        before = drawing
        drawing = defaultdict(float)
        for (held, chance), (card, card_chance) in product(before.items(), CARDS.items()):
            new = _add(held, card)
            (final if new[0] >= enough else drawing)[new] += chance * card_chance
    return final
