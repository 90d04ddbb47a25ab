"""The training loop: Muon for the hidden matrices and Adam for the rest, with checkpoints to go on from."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

MOMENTUM, WEIGHT_DECAY, WARM_UP_STEPS = 0.93, 0.02, 100
FALLING_SHARE = 0.6  # of the steps, over which the learning rate falls to zero
CHECKPOINT_STEPS = 500
# Half precision doubles the speed on recent processors. The others imitate it, many times more slowly.
HAS_HALF_PRECISION = torch.backends.cpu.get_cpu_capability() == "AVX512"


def _orthogonalised(update: Tensor) -> Tensor:
    """The nearest matrix with singular values of about one, by Newton-Schulz iteration (Jordan et al., 2024)."""
    x = update.flatten(1).to(torch.bfloat16 if HAS_HALF_PRECISION else torch.float32)
    is_tall = len(x) > x.shape[1]
    x = (x.T if is_tall else x) / (x.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return (x.T if is_tall else x).reshape(update.shape).float() * 0.2 * max(x.shape) ** 0.5


def optimise(
    model: nn.Module, loss_at: Callable[[int], Tensor], steps: int, peak_rate: float, checkpoint: Path
) -> None:
    """Goes on from `checkpoint`, if it exists."""
    hidden = [each for each in model.parameters() if each.dim() > 1][1:-1]
    adam = torch.optim.AdamW([each for each in model.parameters() if not any(each is own for own in hidden)])
    velocities, done, losses = [torch.zeros_like(each) for each in hidden], 0, []
    if checkpoint.exists():
        weights, moments, velocities, done = torch.load(checkpoint)
        model.load_state_dict(weights)
        adam.load_state_dict(moments)
        torch.manual_seed(done)  # or the first batches would be drawn again
    for step in range(done + 1, steps + 1):
        rate = peak_rate * min(1, step / WARM_UP_STEPS, (steps + 1 - step) / (FALLING_SHARE * steps))
        adam.param_groups[0]["lr"] = rate
        model.zero_grad()
        loss = loss_at(step)
        loss.backward()
        losses.append(loss.item())
        if torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
            adam.step()
            with torch.no_grad():
                for each, velocity in zip(hidden, velocities):
                    velocity.lerp_(each.grad, 1 - MOMENTUM)
                    update = _orthogonalised(each.grad.lerp(velocity, MOMENTUM))
                    each.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate)
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            torch.save((model.state_dict(), adam.state_dict(), velocities, step), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            loss, losses = sum(losses) / len(losses), []
            print(f"{checkpoint.stem}: step {step}, loss {loss:.4f}, {time.process_time():.0f} s of CPU", flush=True)
