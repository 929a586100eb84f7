"""Compares a bucket's lifecycle rules with draftsnap's.

gcloud can only replace all of a bucket's rules, so the others must be copied.

  lifecycle.py joining BUCKET.json OURS.json
      prints the folders that draftsnap's rule does not cover yet
  lifecycle.py merged BUCKET.json OURS.json
      prints the bucket's new rules, or nothing if they are right already

An age of 0 in OURS.json means that draftsnap wants no rule.
"""

import json
import sys


def load(path):
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def folders(rule):
    return set(rule["condition"].get("matchesPrefix", []))


def is_version_of(ours, rule):
    """Whether a rule is ours at any age, with or without the feed, which came later."""
    without_feed = {folder for folder in folders(ours) if not folder.endswith("changes/")}
    return (
        rule["action"] == ours["action"]
        and rule["condition"].keys() == ours["condition"].keys()
        and folders(rule) in (folders(ours), without_feed)
    )


def main(question, bucket_path, ours_path):
    rules = load(bucket_path).get("lifecycle", {}).get("rule", [])
    ours = load(ours_path)["rule"][0]
    earlier = [rule for rule in rules if is_version_of(ours, rule)]
    others = [rule for rule in rules if not is_version_of(ours, rule)]
    wanted = [ours] if ours["condition"]["age"] > 0 else []

    if question == "joining":
        for folder in sorted(folders(ours).difference(*map(folders, earlier))):
            print(folder)
    elif earlier != wanted:
        merged = others + wanted
        # gcloud clears the rules for {}, but drops an empty list from its request.
        print(json.dumps({"rule": merged} if merged else {}))


main(*sys.argv[1:])
