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
<title type="text">{{ entry.title }}</title>
<updated>{{ entry.updated }}</updated>
<link href="{{ base }}{{ entry.page }}"/>
<content type="text">
{% for line in entry.lines %}
{{ line }}
{% endfor %}
</content>
</entry>
{% endfor %}
</feed>
