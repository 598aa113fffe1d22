"""Every loss against its formula in plain Python, one sample at a time, and the awkward inputs."""

import math
from statistics import fmean

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from torch.testing import assert_close

from rlbook import td

GAMMA = 0.9


class Batch:
    """Random fields for any loss. Values are unconstrained: done is any float, and so are the levels."""

    def __init__(self, batch, nstep, size, actions, seed=0):
        generator = torch.Generator().manual_seed(seed)

        def real(*shape):
            return torch.randn(batch, *shape, generator=generator, dtype=torch.float64)

        def action(*shape):
            return torch.randint(actions, (batch, *shape), generator=generator)

        self.nstep, self.size = nstep, size
        self.q, self.next_q, self.other_q = real(actions), real(actions), real(actions)
        self.z, self.next_z, self.levels = real(actions, size), real(actions, size), real(size)
        self.a, self.next_a, self.other_a = action(), action(), action()
        self.branch_a, self.next_branch_a = action(size), action(size)
        self.rewards, self.done, self.other_done = real(nstep), real(), real()
        self.expert, self.weight = action() % 2, real().abs()

    def reorder(self, order):
        vars(self).update({k: x[order] for k, x in vars(self).items() if isinstance(x, torch.Tensor)})

    def target(self, i, x, nstep=None):
        x *= 1 - self.done[i].item()
        for reward in reversed(self.rewards[i, :nstep].tolist()):
            x = reward + GAMMA * x
        return x

    def one(self):
        return self.rewards[:, 0], self.done

    def many(self):
        return self.rewards.T, self.done


def soft(row, temperature):
    return temperature * math.log(sum(math.exp(x / temperature) for x in row.tolist()))


def squash(x):
    return math.copysign(math.sqrt(abs(x) + 1) - 1, x) + 0.01 * x


def unsquash(y):
    return math.copysign(((math.sqrt(1 + 0.04 * (abs(y) + 1.01)) - 1) / 0.02) ** 2 - 1, y)


def squared(b, i, target):
    return (b.q[i, b.a[i]].item() - target) ** 2


def chosen(b, i):
    return b.next_q[i, b.next_a[i]].item()


def q_data(b):
    return td.q_nstep_td_data(b.q, b.next_q, b.a, b.next_a, *b.many(), b.weight)


# Each of these returns what the library gives for a batch, and a function for the loss of sample i.


def q_1step(b):
    data = td.q_1step_td_data(b.q, b.next_q, b.a, b.next_a, *b.one(), b.weight)
    return td.q_1step_td_error(data, GAMMA), lambda i: squared(b, i, b.target(i, chosen(b, i), 1))


def q_nstep(b):
    result = td.q_nstep_td_error(q_data(b), GAMMA, b.nstep, cum_reward=True)
    return result, lambda i: squared(b, i, b.target(i, chosen(b, i)))


def rescaled(b):
    result = td.q_nstep_td_error_with_rescale(q_data(b), GAMMA, b.nstep)
    return result, lambda i: squared(b, i, squash(b.target(i, unsquash(chosen(b, i)))))


def sql(b):
    result = td.q_nstep_sql_td_error(q_data(b)._replace(next_n_action=None), GAMMA, 0.7, b.nstep)
    return result, lambda i: squared(b, i, b.target(i, soft(b.next_q[i], 0.7)))


def bdq(b):
    def sample(i):
        y = b.target(i, fmean(b.next_z[i, a, d].item() for d, a in enumerate(b.next_branch_a[i])))
        return fmean((b.z[i, a, d].item() - y) ** 2 for d, a in enumerate(b.branch_a[i]))

    data = td.q_nstep_td_data(b.z.mT, b.next_z.mT, b.branch_a, b.next_branch_a, *b.many(), b.weight)
    return td.bdq_nstep_td_error(data, GAMMA, b.nstep), sample


def munchausen(b):
    def sample(i):
        bonus = max(-1, 0.4 * math.log((b.other_q[i] / 0.4).softmax(0)[b.a[i]]))
        policy = (b.next_q[i] / 0.4).softmax(0)
        future = (policy @ (b.next_q[i] - 0.4 * policy.log())).item()
        return squared(b, i, 0.8 * bonus + b.target(i, future, 1))

    data = td.m_q_1step_td_data(b.q, b.other_q, b.next_q, b.a, *b.one(), b.weight)
    return td.m_q_1step_td_error(data, GAMMA, 0.4, 0.8), sample


def dqfd(b):
    def sample(i):
        first = b.rewards[i, 0] + GAMMA * (1 - b.other_done[i].item()) * b.other_q[i, b.other_a[i]]
        rival = max(x + 0.6 * (k != b.a[i].item()) for k, x in enumerate(b.q[i].tolist()))
        margin = b.expert[i].item() * (rival - b.q[i, b.a[i]].item())
        return 2 * squared(b, i, b.target(i, chosen(b, i))) + 3 * margin + 5 * squared(b, i, first.item())

    return td.dqfd_nstep_td_error(dqfd_data(b), GAMMA, 2, 3, 0.6, 5, b.nstep), sample


def dqfd_data(b):
    return td.dqfd_nstep_td_data(*q_data(b)[:-1], b.other_done, b.weight, b.other_q, b.other_a, b.expert)


def v_1step(b):
    def sample(i):
        pairs = zip(b.q[i].tolist(), b.next_q[i].tolist(), strict=True)
        return [(v - b.target(i, next_v, 1)) ** 2 for v, next_v in pairs]

    return td.v_1step_td_error(td.v_1step_td_data(b.q, b.next_q, *b.one(), b.weight), GAMMA), sample


def v_nstep(b):
    data = td.v_nstep_td_data(b.q[:, 0], b.next_q[:, 0], *b.many(), b.weight, None)
    result = td.v_nstep_td_error(data, GAMMA, b.nstep)
    return result, lambda i: (b.q[i, 0].item() - b.target(i, b.next_q[i, 0].item())) ** 2


def td_lambda(b):
    values = torch.cat([b.rewards.sin(), b.q[:, :1]], 1)

    def sample(i):
        # The λ-return's error is a discounted sum of one-step errors.
        deltas = (b.rewards[i] + GAMMA * values[i, 1:] - values[i, :-1]).tolist()
        errors = [sum((GAMMA * 0.7) ** k * d for k, d in enumerate(deltas[t:])) for t in range(b.nstep)]
        return fmean(error**2 / 2 for error in errors)

    return td.td_lambda_error(td.td_lambda_data(values.T, b.rewards.T, b.weight), GAMMA, 0.7), sample


def cross_entropy(b, i, nstep=None):
    gap = 5 / (b.size - 1)
    atoms = [-2 + k * gap for k in range(b.size)]
    return -sum(
        math.exp(future) * max(0, 1 - abs(min(3, max(-2, b.target(i, source, nstep))) - atom) / gap) * log_p
        for source, future in zip(atoms, b.next_z[i, b.next_a[i]].tolist(), strict=True)
        for atom, log_p in zip(atoms, b.z[i, b.a[i]].tolist(), strict=True)
    )


def dist_1step(b):
    data = td.dist_1step_td_data(b.z.exp(), b.next_z.exp(), b.a, b.next_a, *b.one(), b.weight)
    return td.dist_1step_td_error(data, GAMMA, -2, 3, b.size), lambda i: cross_entropy(b, i, 1)


def dist_nstep(b):
    data = td.dist_nstep_td_data(b.z.exp(), b.next_z.exp(), b.a, b.next_a, *b.many(), b.weight)
    return td.dist_nstep_td_error(data, GAMMA, -2, 3, b.size, b.nstep), lambda i: cross_entropy(b, i)


def quantile_loss(b, i, levels, kappa=1.0):
    total = 0
    for theta, level in zip(b.z[i, b.a[i]].tolist(), levels.tolist(), strict=True):
        for future in b.next_z[i, b.next_a[i]].tolist():
            u = b.target(i, future) - theta
            total += abs(level - (u < 0)) * (u**2 / 2 / kappa if abs(u) <= kappa else abs(u) - kappa / 2)
    return total / b.size


def qrdqn_data(b, tau):
    return td.qrdqn_nstep_td_data(b.z, b.next_z, b.a, b.next_a, *b.many(), tau, b.weight)


def qrdqn(b):
    result = td.qrdqn_nstep_td_error(qrdqn_data(b, b.levels[..., None]), GAMMA, b.nstep)
    return result, lambda i: quantile_loss(b, i, b.levels[i])


def qrdqn_with_shared_levels(b):
    levels = torch.arange(b.size).double().cos()
    result = td.qrdqn_nstep_td_error(qrdqn_data(b, levels), GAMMA, b.nstep)
    return result, lambda i: quantile_loss(b, i, levels)


def iqn(b):
    tables = b.z.permute(2, 0, 1), b.next_z.permute(2, 0, 1)
    data = td.iqn_nstep_td_data(*tables, b.a, b.next_a, *b.many(), b.levels.T.reshape(-1, 1), b.weight)
    return td.iqn_nstep_td_error(data, GAMMA, b.nstep, 0.5), lambda i: quantile_loss(b, i, b.levels[i], 0.5)


def fqf(b):
    data = td.fqf_nstep_td_data(b.z.mT, b.next_z.mT, b.a, b.next_a, *b.many(), b.levels, b.weight)
    return td.fqf_nstep_td_error(data, GAMMA, b.nstep, 2.0), lambda i: quantile_loss(b, i, b.levels[i], 2.0)


SCALAR = [q_1step, q_nstep, rescaled, sql, bdq, munchausen, dqfd, v_1step, v_nstep, td_lambda]
DISTRIBUTIONAL = [dist_1step, dist_nstep, qrdqn, qrdqn_with_shared_levels, iqn, fqf]
every_loss = pytest.mark.parametrize("loss", SCALAR + DISTRIBUTIONAL)


def outputs(loss, b):
    result, _ = loss(b)
    return result if isinstance(result, tuple) else (result,)


def assert_follows_formula(loss, b):
    _, sample = loss(b)
    errors = tensor([sample(i) for i in range(len(b.q))], dtype=torch.float64)
    weights = torch.as_tensor(1 if b.weight is None else b.weight, dtype=torch.float64).expand(len(b.q))
    mean = sum(weight * error.mean() for weight, error in zip(weights, errors, strict=True)) / len(b.q)
    got = outputs(loss, b)[:2]
    assert_close(got, (mean, errors)[: len(got)])


@every_loss
@pytest.mark.parametrize(
    "sizes",
    [(5, 2, 4, 3), (1, 2, 4, 3), (1, 1, 4, 3), (4, 2, 4, 3), (2, 2, 4, 3), (3, 3, 3, 3)],
    ids=["distinct", "B=1", "B=n=1", "B=N", "B=n", "all equal"],
)
def test_sizes_that_coincide(loss, sizes):
    assert_follows_formula(loss, Batch(*sizes))


@every_loss
@pytest.mark.parametrize("weight", [None, 0.9, tensor(0.9), tensor([0.9])], ids=str)
def test_one_weight_for_the_whole_batch(loss, weight):
    b = Batch(5, 2, 4, 3)
    b.weight = weight
    assert_follows_formula(loss, b)


@every_loss
@pytest.mark.parametrize("dtype", [torch.bool, torch.int64], ids=str)
def test_done_and_reward_need_not_be_floats(loss, dtype):
    b = Batch(5, 2, 4, 3)
    b.done = b.other_done = tensor([1, 0, 0, 1, 0], dtype=dtype)
    b.rewards = (3 * b.rewards).long()
    assert_follows_formula(loss, b)


@every_loss
@given(order=st.permutations(range(5)), seed=st.integers(0, 1000))
def test_batch_order_is_irrelevant(loss, order, seed):
    b = Batch(5, 2, 4, 3, seed)
    before = outputs(loss, b)
    b.reorder(order)
    after = outputs(loss, b)
    assert_close(after[0], before[0])
    if len(before) > 1:
        assert_close(after[1], before[1][order])


@pytest.mark.parametrize(("one", "many"), [(q_1step, q_nstep), (dist_1step, dist_nstep)])
def test_one_step_is_n_steps_with_n_1(one, many):
    b = Batch(5, 1, 4, 3)
    assert_close(outputs(one, b)[0], outputs(many, b)[0], rtol=1e-6, atol=0)


def test_agents_share_a_samples_reward_done_weight_and_value_gamma():
    b = Batch(3, 3, 3, 3)
    agents = [Batch(3, 3, 3, 3, seed) for seed in (1, 2, 3)]
    fields = [(x.z.exp(), x.next_z.exp(), x.a, x.next_a) for x in agents]

    def run(*own):
        data = td.dist_nstep_td_data(*own, *b.many(), b.weight)
        return td.dist_nstep_td_error(data, GAMMA, -2, 3, 3, 3, tensor([0.2, 0.5, 0.8]))

    loss, errors = run(*(torch.stack(field, 1) for field in zip(*fields, strict=True)))
    alone = [run(*own) for own in fields]
    assert loss.item() == pytest.approx(fmean(x[0] for x in alone))
    assert errors.tolist() == pytest.approx([alone[g][1][i].item() for i in range(3) for g in range(3)])


def test_an_atom_with_no_mass_on_either_side_adds_nothing():
    dist = torch.zeros(1, 1, 62)
    dist[..., [7, 61]] = 0.5
    dist.requires_grad_()
    data = td.dist_1step_td_data(dist, dist, tensor([0]), tensor([0]), tensor([0.0]), tensor([0.0]), None)
    loss = td.dist_1step_td_error(data, 1.0, 0, 1, 62)
    loss.backward()
    assert loss.item() == pytest.approx(math.log(2))
    assert_close(dist.grad, -2 * dist)


def two_samples(reward):
    """q is 0 and the next value 8, so each sample's loss is its target squared."""
    action = tensor([0, 0])
    return td.q_nstep_td_data(
        torch.zeros(2, 1), torch.full((2, 1), 8.0), action, action, tensor(reward), torch.zeros(2), None
    )


@pytest.mark.parametrize(
    ("gamma", "value_gamma", "targets"),
    [
        (0, None, [1, 2]),
        (0.5, 0.0, [3, 6]),
        (0.5, tensor(0.5), [7, 10]),
        ([tensor(0.5), tensor(0.25)], None, [5, 4.5]),
        ([tensor(0.5), tensor(0.25)], tensor([1.0, 0.5]), [11, 8]),
    ],
)
def test_gamma_and_value_gamma(gamma, value_gamma, targets):
    _, errors = td.q_nstep_td_error(two_samples([[1.0, 2], [4, 8]]), gamma, 2, value_gamma=value_gamma)
    assert errors.sqrt().tolist() == targets


def test_a_summed_reward_is_not_discounted_again_when_b_equals_n():
    _, errors = td.q_nstep_td_error(two_samples([1.0, 2]), [tensor(0.5), tensor(0.25)], 2, cum_reward=True)
    assert errors.sqrt().tolist() == [3, 2.5]


def test_rescaling_takes_any_pair_of_functions():
    data = two_samples([[1.0, 2]])
    _, errors = td.q_nstep_td_error_with_rescale(
        data, 0.5, trans_fn=lambda x: x / 2, inv_trans_fn=lambda y: 2 * y
    )
    assert errors.sqrt().tolist() == [4.5, 5]


def test_munchausen_at_a_low_temperature_and_at_the_end_of_an_episode():
    target_q = tensor([[100.0, 99.5], [100, 90]], requires_grad=True)
    data = td.m_q_1step_td_data(
        torch.zeros(2, 2), target_q, target_q, tensor([1, 1]), tensor([2.0, 2]), tensor([0, 1]), None
    )
    _, errors, gap, clipped = td.m_q_1step_td_error(data, 0.5, 0.005, 0.5)
    assert errors.sqrt().tolist() == pytest.approx([2 - 0.25 + 50, 2 - 0.5])
    assert (gap.item(), gap.requires_grad, clipped.tolist()) == (5.25, False, [[0], [1]])


def test_recorded_soft_values_are_constants():
    data = two_samples([[1.0, 2]])
    data.next_n_q.requires_grad_()
    recorded = td.q_nstep_sql_td_error(data, 0.5, 0.005)[2]
    assert (recorded.tolist(), recorded.requires_grad) == ([8, 8], False)


B = Batch(2, 2, 4, 3)
SUMMED = torch.ones(2)
DIST = td.dist_nstep_td_data(B.z.exp(), B.next_z.exp(), *q_data(B)[2:])
ONE_ACTION = td.m_q_1step_td_data(*[torch.ones(2, 1)] * 3, tensor([0, 0]), *B.one(), None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: td.q_nstep_td_error(q_data(B), GAMMA, 3), r"reward .*\[3, 2\].*\[2, 2\]"),
        (
            lambda: td.q_nstep_td_error(q_data(B)._replace(reward=SUMMED), GAMMA, 2),
            r"reward .*\[2, 2\].*\[2\]",
        ),
        (lambda: td.q_nstep_td_error(q_data(B)._replace(done=None), GAMMA, 2), "done is required"),
        (lambda: td.q_nstep_td_error(q_data(B)._replace(q=B.z), GAMMA, 2), r"^q .*\[B, A\].*\[2, 3, 4\]"),
        (lambda: td.q_nstep_td_error(q_data(B), [tensor(0.5)], 2), r"gamma .*\[2\].*\[1\]"),
        (
            lambda: td.q_nstep_td_error(q_data(B), GAMMA, 2, False, torch.ones(2, 1)),
            r"value_gamma .*\[2, 1\]",
        ),
        (lambda: td.q_nstep_td_error(q_data(B), GAMMA, 2, criterion=torch.nn.MSELoss()), "criterion"),
        (
            lambda: td.dqfd_nstep_td_error(dqfd_data(B)._replace(reward=SUMMED), 1, 1, 1, 1, 1, 2, True),
            "reward",
        ),
        (lambda: td.m_q_1step_td_error(ONE_ACTION, GAMMA, 1, 1), r"target_q .*\[2, 1\]"),
        (lambda: td.dist_nstep_td_error(DIST, GAMMA, -1, 1, 5, 2), r"dist .*\[B, A, 5\].*\[2, 3, 4\]"),
        (lambda: td.dist_nstep_td_error(DIST, GAMMA, 1, 1, 4, 2), "v_min"),
        (lambda: td.qrdqn_nstep_td_error(qrdqn_data(B, 3), GAMMA, 2), "tau must be 4"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_one_step_values_take_a_reward_for_each_entry():
    v, next_v = torch.tensor([[1.0, 2, 3], [4, 5, 6]]), torch.full((2, 3), 2.0)
    reward, done = torch.tensor([[0.0, 1, 0], [1, 1, 1]]), torch.tensor([[0, 0, 1], [1, 0, 0]])
    weight = torch.tensor([[1.0, 1, 2], [0, 1, 0]])
    loss, errors = td.v_1step_td_error(td.v_1step_td_data(v, next_v, reward, done, weight), 0.5)
    assert errors.tolist() == [[0, 0, 9], [9, 9, 16]]
    assert loss == (18 + 9) / 6
    assert td.v_1step_td_error(td.v_1step_td_data(v, next_v, reward, None, None), 0.5)[1][0, 2] == 4


def test_value_gamma_counts_beside_a_list_of_discounts():
    data = td.v_nstep_td_data(
        torch.zeros(1), torch.tensor([8.0]), torch.ones(2, 1), torch.zeros(1), None, 0.5
    )
    assert td.v_nstep_td_error(data, [torch.tensor(0.5)], nstep=2)[1] == (1 + 0.5 + 0.5 * 8) ** 2
