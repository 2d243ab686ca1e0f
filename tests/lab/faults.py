"""Does random harm to a working fleet, and checks that every job still gives the undisturbed trials.csv.

python -m tests.lab.faults [--faults 50] [--seed 0] -- TABLE --target ... [options of tune]
python -m tests.lab.faults --network -- TABLE ...     as root on Linux, with iproute2 and nftables
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from threading import Timer

import click
import psutil

from svmfleet.core.errors import InputError
from svmfleet.protocol.messages import LEASE_SECONDS
from tests.lab import Lab, each_process, until


class Jobs:
    """Keeps one job running, and checks each that ends."""

    def __init__(self, lab, options):
        self.lab, self.options, self.number = lab, options, None
        tune = [sys.executable, "-m", "svmfleet", "tune", *options, "--threads=1", "--out", lab.folder / "0"]
        subprocess.run(tune, check=True, capture_output=True)

    def keep_running(self):
        if self.number and self.lab.client.status(self.number).state != "running":
            self.check()
        if self.number is None:
            self.number = int(self.lab.command("submit", *self.options, "--detach", check=True).stdout)

    def check(self):
        list(self.lab.client.watch(self.number))
        self.lab.command("result", self.number, "--out", self.lab.folder / str(self.number), check=True)
        ours, wanted = ((self.lab.folder / f"{n}/trials.csv").read_bytes() for n in (self.number, 0))
        assert ours == wanted, f"job {self.number} has other trials"
        assert "Traceback" not in self.lab.log("master"), self.lab.log("master")
        click.echo(f"job {self.number}: the same trials.csv")
        self.number = None


def kill_worker(lab, job, rng):
    each_process(rng.choice(lab.living), "kill")


def kill_all_workers(lab, job, rng):
    for worker in lab.living:
        each_process(worker, "kill")


def stop_worker(lab, job, rng):
    rng.choice(lab.living).terminate()


def crash_worker(lab, job, rng):
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(rng.choice(lab.living).pid).children():
            child.kill()


def freeze_worker(lab, job, rng):
    each_process(worker := rng.choice(lab.living), "suspend")
    alarm = Timer(rng.choice([1, 3, LEASE_SECONDS + 2]), each_process, (worker, "resume"))
    alarm.daemon = True
    alarm.start()


def add_worker(lab, job, rng):
    lab.start_worker(threads=rng.randint(1, 3))


def kill_master(lab, job, rng):
    each_process(lab.master, "kill")
    lab.start_master()


def restart_master(lab, job, rng):
    lab.master.terminate()
    assert lab.master.wait() == 0
    lab.start_master()


def freeze_master(lab, job, rng):
    each_process(lab.master, "suspend")
    time.sleep(rng.uniform(0.5, 2))
    each_process(lab.master, "resume")


def cancel_and_resume(lab, job, rng):
    with suppress(InputError):  # it has just ended
        lab.client.cancel(job)
        lab.client.resume(job)


FAULTS = [kill_worker, kill_all_workers, stop_worker, crash_worker, freeze_worker, add_worker]
FAULTS += [kill_master, restart_master, freeze_master, cancel_and_resume]


def random_faults(lab, jobs, count, rng):
    lab.start_fleet()

    def at_work():
        while len(lab.living) < 2:  # one that was told to stop may take its time
            lab.start_worker()
        jobs.keep_running()
        return lab.client.status(jobs.number).running

    def position():
        at_work()
        return jobs.number, lab.client.status(jobs.number).fraction

    for fault in rng.choices(FAULTS, k=count):
        if rng.random() < 0.7:  # or the faults could come faster than the tasks, and all hit a job's start
            before = position()
            until(lambda before=before: position() != before, 600)
        until(at_work)
        time.sleep(rng.uniform(0, 0.6))
        until(at_work)
        click.echo(f"job {jobs.number}, {lab.client.status(jobs.number).fraction:.0%} done: {fault.__name__}")
        fault(lab, jobs.number, rng)
    lab.start_worker()
    jobs.check()
    assert all((worker.poll() or 0) <= 0 for worker in lab.workers), "a worker gave up by itself"
    click.echo(f"All is well after {count} faults.")


def run(*command, **options):
    return subprocess.run(" ".join(command).split(), check=True, text=True, **options)


def lose(percent, interface):
    """Drop this share of the packets that the master's host receives from, and sends to, one worker's."""
    chance = "" if percent == 100 else f"numgen random mod 100 < {percent}"
    chains = "".join(
        f"chain {hook} {{ type filter hook {hook} priority 0; {side} {interface} {chance} counter drop; }}\n"
        for hook, side in (("input", "iifname"), ("output", "oifname"))
    )
    run(
        "nft -f -",
        input=f"table inet {interface}\nflush table inet {interface}\ntable inet {interface} {{\n{chains}}}",
    )


def network_faults(lab, jobs, hosts):
    lab.start_master()
    for host in hosts:
        lab.start_worker(host=("ip", "netns", "exec", host))
    lab.await_workers(2)
    jobs.keep_running()
    until(lambda: lab.client.status(jobs.number).evaluations)
    lose(100, "link0")
    lose(100, "link1")
    lab.await_workers(0)
    assert lab.client.status(jobs.number).state == "running"
    click.echo("partition: both leases ran out; healing it, with 5% packet loss each way")
    lose(5, "link0")
    lose(5, "link1")
    jobs.check()
    jobs.keep_running()
    jobs.check()
    run("nft list ruleset")


def in_namespaces():
    """Run this command again on a host of its own, wired to two hosts for workers."""
    master, *hosts = (f"svmfleet-{os.getpid()}-{name}" for name in ("master", "a", "b"))
    with ExitStack() as stack:
        for host in (master, *hosts):
            run("ip netns add", host)
            stack.callback(run, "ip netns delete", host)
            run("ip -n", host, "link set lo up")
        run("ip -n", master, "address add 10.57.9.1/32 dev lo")
        for n, host in enumerate(hosts):
            run("ip -n", master, f"link add link{n} type veth peer name eth0 netns", host)
            for side, device, last in ((master, f"link{n}", 1), (host, "eth0", 2)):
                run("ip -n", side, f"address add 10.57.{n}.{last}/24 dev", device)
                run("ip -n", side, "link set", device, "up")
            run("ip -n", host, f"route add default via 10.57.{n}.1")
        again = [
            sys.executable,
            "-m",
            "tests.lab.faults",
            *(f"--host={host}" for host in hosts),
            *sys.argv[1:],
        ]
        return subprocess.run(["ip", "netns", "exec", master, *again]).returncode


@click.command(help=__doc__)
@click.option("--faults", default=50)
@click.option("--seed", default=0)
@click.option("--network", is_flag=True)
@click.option("--host", "hosts", multiple=True, hidden=True)
@click.argument("options", nargs=-1, required=True)
def main(faults, seed, network, hosts, options):
    if network and not hosts:
        sys.exit(in_namespaces())
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(folder, address="10.57.9.1:0" if hosts else "127.0.0.1:0") as lab,
    ):
        try:
            if hosts:
                network_faults(lab, Jobs(lab, options), hosts)
            else:
                random_faults(lab, Jobs(lab, options), faults, random.Random(seed))
        except Exception:
            for log in sorted(lab.folder.glob("*.log")):
                click.echo("\n".join([log.name, *log.read_text().splitlines()[-15:]]))
            raise


if __name__ == "__main__":
    main()
