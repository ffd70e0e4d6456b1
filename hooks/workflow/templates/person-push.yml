(github.event_name != 'push'
|| !endsWith(github.event.head_commit.author.email, '@department.spiral')
|| contains(join(github.event.commits.*.author.email, ' '), '@owner.spiral')
|| contains(join(github.event.commits.*.author.email, ' '), '@member.spiral'))
