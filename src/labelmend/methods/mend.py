"""The default recipe: LC-CPC's classifier, with the audit's label posterior for its targets."""

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.methods.base import Scan, Task
from labelmend.methods.prototypical import Prototypical, PrototypicalOptions, target_loss
from labelmend.ops.belief import shortlist
from labelmend.ops.posterior import estimate_noise, posterior


class MendOptions(PrototypicalOptions):
    mixup_alpha: float = Field(1.0, gt=0)
    power: float = 2
    strong: float = 1
    admit0: float = 0.5
    balance: float = 0.0
    net: float = 0.5
    nn: int = 0


class Mend(Prototypical):
    options_type = MendOptions
    options: MendOptions
    starts_from_audit = True

    def __init__(self, encoder: nn.Module, task: Task, options: MendOptions) -> None:
        super().__init__(encoder, task, options)
        self.soft = nn.Buffer(self.one_hot(task.labels))
        if task.start is not None:
            self.linear.weight.data.copy_(task.start.head.weight)
            self.linear.bias.data.copy_(task.start.head.bias)
            self.prior = torch.tensor(task.start.posterior.matrix(task.classes).toarray())
            self._set(self.prior.float(), 1.0)

    def targets(self, rows: Tensor) -> Tensor:
        return self.soft[rows]

    def supervised(self, mixed: Tensor, strong: Tensor, targets: Tensor) -> Tensor:
        return mixed + self.options.strong * target_loss(self.linear(strong), targets)

    def _set(self, q, admit):
        q = torch.where(self.trusted[:, None], self.one_hot(self.given), q)
        conf, best = q.max(1)
        keep = self.trusted.clone()
        for k in best.unique():
            m = best == k
            keep |= m & (conf >= conf[m].quantile(1 - admit))
        self.soft.copy_(q * keep[:, None])

    def begin_epoch(self, epoch: int, scan: Scan) -> None:
        self.set_decay(epoch)
        if epoch < self.task.warmup_epochs:
            return
        o = self.options
        done = (epoch - self.task.warmup_epochs) / (self.task.epochs - self.task.warmup_epochs)
        f = scan()
        p = self.both_heads(f)
        if o.nn:
            z = self.projection(f)
            s = (z @ z.T).fill_diagonal_(-2)
            p = (p + self.one_hot(self.given)[s.topk(o.nn).indices].mean(1)) / 2
        p = p**o.power
        p = p / p.sum(1, keepdim=True)
        for _ in range(5 if o.balance else 0):
            want = self.one_hot(self.given).mean(0)
            p = p * want / p.mean(0)
            p = p / p.sum(1, keepdim=True)
        b = shortlist(p, self.given)
        fair = ~self.trusted.numpy()
        noise = estimate_noise(b[fair], self.given[fair], self.task.classes)
        self.rate = noise.rate.mean()
        q = torch.tensor(posterior(b, self.given, noise).matrix(self.task.classes).toarray())
        if self.task.start is not None:
            q = torch.lerp(self.prior.float(), q.float(), o.net)
        self._set(q.float(), min(o.admit0 + (1 - o.admit0) * done, 1))

    def figures(self):
        return {
            "kept": (self.soft.sum(1) > 0).float().mean().item(),
            "rate": float(getattr(self, "rate", 0)),
        }
