"""Kaggleforces' features the slow, obvious way: look through the whole history again for every entry."""

from collections import defaultdict
from datetime import timedelta
from itertools import combinations
from math import exp, log
from statistics import fmean, median

DAY = timedelta(days=1)


def pct(row):
    return row["PrivateLeaderboardRank"] / row["TotalTeams"]


def top3(row):
    return int(pct(row) <= 0.03)


def performance(row, rank="PrivateLeaderboardRank"):
    beaten, ahead = row["TotalTeams"] - row[rank], row[rank] - 1
    return log((beaten + 0.5) / (ahead + 0.5))


def team_of(row):
    return row["CompetitionId"], row["TeamId"] if "TeamId" in row else row["PrivateLeaderboardRank"]


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


class Reference:
    def __init__(self, train, test, ended_only=False):
        self.train, self.test, self.ended_only = train, test, ended_only
        self.known = "DeadlineDate" if ended_only else "EnabledDate"
        self.test_start = max(row["EnabledDate"] for row in train) + timedelta(microseconds=1)
        self.by_user = grouped(train, lambda row: row["UserId"])
        self.teams = grouped(train, team_of)
        self.strength = {
            competition: fmean(max(map(performance, self.past(row)), default=0) for row in rows)
            for competition, rows in grouped(train, lambda row: row["CompetitionId"]).items()
        }

    def start(self, entry):
        return entry.get("EnabledDate", self.test_start)

    def past(self, entry):
        rows = [row for row in self.by_user[entry["UserId"]] if row[self.known] < self.start(entry)]
        return sorted(rows, key=lambda row: (row[self.known], row["CompetitionId"]))

    def passes(self, entry):
        past = self.past(entry)
        return len(past) >= 4 and sum(row["n_submissions"] for row in past) >= 10

    def label(self, entry):
        if "TeamId" in entry or (self.ended_only and entry["DeadlineDate"] >= self.test_start):
            return None
        return top3(entry)

    def user_features(self, entry):
        past = self.past(entry)
        ages = [(self.start(entry) - row[self.known]) / DAY for row in past]
        slow, fast = [exp(-age / 730) for age in ages], [exp(-age / 180) for age in ages]
        pcts, logs = [pct(row) for row in past], [log(pct(row)) for row in past]
        subs, tops = [row["n_submissions"] for row in past], [top3(row) for row in past]
        gold, silver, bronze = (sum(row["Medal"] == medal for row in past) for medal in (1, 2, 3))
        skills = [performance(row) + self.strength[row["CompetitionId"]] for row in past]
        edges = [performance(row, "PublicLeaderboardRank") - performance(row) for row in past]
        debut = min(row["EnabledDate"] for row in self.by_user[entry["UserId"]])
        return {
            "label": self.label(entry),
            "n_comps": len(past),
            "subs": sum(subs),
            "subs_mean": fmean(subs),
            "pct_mean": fmean(pcts),
            "pct_median": median(pcts),
            "pct_best": min(pcts),
            "logpct_mean": fmean(logs),
            "n_top3": sum(tops),
            "rate_top3": fmean(tops),
            "n_top10": sum(value <= 0.1 for value in pcts),
            "n_gold": gold,
            "n_silver": silver,
            "n_bronze": bronze,
            "shake_mean": fmean(pct(row) - row["PublicLeaderboardRank"] / row["TotalTeams"] for row in past),
            "team_mean": fmean(len(self.teams[team_of(row)]) for row in past),
            "days_since_last": int(min(ages)),
            "days_since_first": int(max(ages)),
            "pct_last5": fmean(pcts[-5:]),
            "logpct_last5": fmean(logs[-5:]),
            "top3_last5": sum(tops[-5:]),
            "subs_last5": fmean(subs[-5:]),
            "logpct_ewm": fmean(logs, slow),
            "n_comps_2y": sum(age < 730 for age in ages),
            # The default model's own.
            "medal_points": 9 * gold + 3 * silver + bronze,
            "usual_team_size": fmean(len(self.teams[team_of(row)]) for row in past),
            "career_days": (self.start(entry) - debut).days,
            "activity": sum(fast),
            "best_performance": max(map(performance, past)),
            "skill_mean": fmean(skills),
            "skill_slow": fmean(skills, slow),
            "public_edge": fmean(edges, slow),
            "skill_public": fmean(skills, slow) + fmean(edges, slow),
            "skill_fast": fmean(skills, fast),
            "rating": log(fmean([exp(0.7 * skill) for skill in skills], fast)) / 0.7,
        }

    def reunion_features(self, team):
        shared = [
            [row for row in self.past(one) if team_of(row) in map(team_of, self.past(other))]
            for one, other in combinations(team, 2)
        ]
        return {
            "team_new_pairs": sum(not rows for rows in shared),
            "team_times_together": max(map(len, shared), default=0),
            "team_top3_together": max((sum(map(top3, rows)) for rows in shared), default=0),
        }

    def field_features(self, entries):
        users = {entry["UserId"]: self.user_features(entry) for entry in entries}
        ratings = sorted(user["rating"] for user in users.values())
        bar = next(rating for place, rating in enumerate(ratings, 1) if place * 100 >= 95 * len(ratings))
        teams = list(grouped(entries, team_of).values())
        bests = [max(users[entry["UserId"]]["rating"] for entry in team) for team in teams]
        forms = [round(user["logpct_ewm"], 9) for user in users.values()]
        for team, best in zip(teams, bests, strict=True):
            members = [users[entry["UserId"]] for entry in team]
            for user in members:
                form = round(user["logpct_ewm"], 9)
                user |= self.reunion_features(team) | {
                    "team_size": len(team),
                    "comp_n": len(users),
                    "team_best_logpct": min(member["logpct_mean"] for member in members),
                    "team_sum_top3": sum(member["n_top3"] for member in members),
                    "rank_in_comp": (sum(other < form for other in forms) + (forms.count(form) + 1) / 2) / len(users),
                    # The default model's own.
                    "bar": bar,
                    "field_spread": bar - fmean(ratings),
                    "trend": user["skill_fast"] - user["skill_slow"],
                    "volatility": user["rating"] - user["skill_fast"],
                    "team_rating_lead": best - bar,
                    "team_skill_lead": fmean(member["skill_slow"] for member in members) - bar,
                    "team_rank": sum(other > best + 1e-9 for other in bests) / max(len(teams) - 1, 1),
                }
                for name in ("rating", "skill_mean", "skill_slow", "skill_fast", "skill_public"):
                    user[f"{name}_lead"] = user[name] - bar
        return users

    def features(self):
        """Every feature of every entry that passes the filter, by competition and user."""
        fields = grouped(filter(self.passes, self.train + self.test), lambda row: row["CompetitionId"])
        return {
            (competition, user): features
            for competition, entries in fields.items()
            for user, features in self.field_features(entries).items()
        }

    def elo(self):
        """Each user's rating after all of the history."""
        ratings = defaultdict(lambda: 1500.0)
        for _, results in sorted(grouped(self.train, lambda row: row[self.known]).items()):
            before = ratings.copy()
            for field in grouped(results, lambda row: row["CompetitionId"]).values():
                mean = fmean(before[row["UserId"]] for row in field)
                for row in field:
                    expected = 1 / (1 + 10 ** ((mean - before[row["UserId"]]) / 400))
                    ratings[row["UserId"]] += 200 * (1 - pct(row) - expected)
        return ratings
