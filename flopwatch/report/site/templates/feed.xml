<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<title>flopwatch regressions</title>
<id>{{ base or "urn:flopwatch:regressions" }}</id>
<updated>{{ updated }}</updated>
<author><name>flopwatch</name></author>
<link rel="self" href="{{ base }}feed.xml"/>
<link href="{{ base }}index.html"/>
{% for entry in entries %}
<entry>
<id>urn:flopwatch:{{ entry.id }}</id>
<title type="text">{{ overview.group_title(scope.history, entry.group) }}</title>
<updated>{{ entry.updated }}</updated>
<link href="{{ base }}series/{{ page(entry.group[0].series) }}.html"/>
<content type="text">
{% for change in entry.group %}
{{ overview.loss_summary(change) }} {{ scope.label(change.series) }} ({{ change.state }})
{% endfor %}
</content>
</entry>
{% endfor %}
</feed>
