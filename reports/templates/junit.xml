<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="ulplab {{ gate }} gate" tests="{{ cases|length }}" failures="{{ failures }}" errors="0" skipped="{{ skipped }}">
{% for name, outcome, status, details in cases %}
<testcase classname="ulplab.{{ gate }}" name="{{ name }}">
{% if outcome == "failure" %}
<failure message="{{ status }}">{{ details }}</failure>
{% else %}
{% if outcome == "skipped" %}
<skipped message="{{ status }}"/>
{% endif %}
<system-out>{{ details }}</system-out>
{% endif %}
</testcase>
{% endfor %}
</testsuite>
</testsuites>
