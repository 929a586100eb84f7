# shellcheck shell=bash
# The bucket, and whose it is. A store is a bucket with an optional prefix.

most_label_characters=63 # Cloud Storage's limit

# bucket_of STORE
bucket_of() {
  cut -d / -f 1-3 <<<"$1"
}

# prefix_of STORE prints the prefix with a closing slash, or nothing.
prefix_of() {
  cut -d / -f 4- <<<"$1/"
}

# label_of STORE prints the key of the bucket's label that names the project
# which writes to the store: draftsnap, or draftsnap-mail for the prefix mail.
label_of() {
  local name
  name=draftsnap/$(prefix_of "$1")
  tr '[:upper:]/.=' '[:lower:]---' <<<"${name%/}" | cut -c "1-$most_label_characters"
}

# check_bucket sets bucket_exists and store_owner.
check_bucket() {
  local answer label number public_access
  local advice='Bucket names are global. If this one is not yours, choose another with --bucket.'
  label=$(label_of "$store")
  answer=$(tolerate='not found: 404' ask storage buckets describe "$bucket" --raw \
    --format="value[separator=','](name,projectNumber,iamConfiguration.publicAccessPrevention,labels.$label)")
  IFS=, read -r bucket_exists number public_access store_owner <<<"$answer"
  if [[ -z $bucket_exists ]]; then
    return
  fi

  # Anyone can guess the default name, create it first and open it to the world.
  if [[ $bucket == "$default_bucket" && $number != "$project_number" ]]; then
    die "$bucket belongs to another project. $advice"
  fi
  if [[ -n $store_owner && $store_owner != "$project" ]]; then
    die "the project $store_owner already exports to $store, and each would hide the other's failures.
Give this one a prefix of its own: --bucket ${bucket#gs://}/$project
If that deployment is gone, run: gcloud storage buckets update $bucket --remove-labels=$label"
  fi
  if [[ $public_access != enforced ]]; then
    say "WARNING: $bucket does not enforce public access prevention itself."
  fi
}

create_bucket() {
  if [[ -z $bucket_exists ]]; then
    change storage buckets create "$bucket" --location="$region" --uniform-bucket-level-access --public-access-prevention
  fi
  if [[ -n $store_owner ]]; then
    return
  fi
  if [[ $bucket == "$default_bucket" ]] || has "$record" "new:$bucket"; then
    shut_out_viewers_and_editors
  fi
  change storage buckets update "$bucket" --update-labels="$(label_of "$store")=$project"
}

# A new bucket lets the project's Viewers read its objects, and its Editors delete them.
shut_out_viewers_and_editors() {
  local tolerate=$already_gone
  local advice='You need to be an Owner of the project, or to have roles/storage.admin on it.'
  local unbind=(storage buckets remove-iam-policy-binding "$bucket")
  change "${unbind[@]}" --member="projectViewer:$project" --role=roles/storage.legacyObjectReader
  change "${unbind[@]}" --member="projectViewer:$project" --role=roles/storage.legacyBucketReader
  change "${unbind[@]}" --member="projectEditor:$project" --role=roles/storage.legacyObjectOwner
  change "${unbind[@]}" --member="projectEditor:$project" --role=roles/storage.legacyBucketOwner
}

# leave_store STORE gives up an earlier store, apart from what the present one shares with it.
leave_store() {
  local old_bucket old_label owner
  local kept_bucket='' kept_label=''
  old_bucket=$(bucket_of "$1")
  old_label=$(label_of "$1")
  if [[ -z $destroying ]]; then
    kept_bucket=$bucket
    kept_label=$(label_of "$store")
  fi

  if [[ $old_bucket != "$kept_bucket" ]]; then
    bucket_roles remove "$old_bucket"
  elif [[ $old_label == "$kept_label" ]]; then
    return
  fi
  owner=$(ask storage buckets describe "$old_bucket" --raw --format="value(labels.$old_label)")
  if [[ $owner == "$project" || -n $dry_run ]]; then
    change storage buckets update "$old_bucket" --remove-labels="$old_label"
  fi
}
