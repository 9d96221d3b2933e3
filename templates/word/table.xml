{# A table with three rules. `rows` start with the header, which every page repeats. `widths` are in twips. #}

{% macro rule(side, eighths) %}<w:{{ side }} w:val="single" w:sz="{{ eighths }}" w:space="0" w:color="000000"/>{% endmacro %}

{% macro table(rows, widths, numeric, most_kept_together) %}
<w:tbl xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
  <w:tblPr>
    <w:tblW w:w="{{ widths|sum }}" w:type="dxa"/>
    <w:tblBorders>{{ rule("top", 8) }}{{ rule("bottom", 8) }}</w:tblBorders>
    <w:tblLayout w:type="fixed"/>
    <w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar>
  </w:tblPr>
  <w:tblGrid>{% for width in widths %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
  {% for row in rows %}
    {% set is_header = loop.first %}
    {% set stays_with_next = loop.first or loop.last or rows|length <= most_kept_together %}
  <w:tr>
    <w:trPr><w:cantSplit/>{% if is_header %}<w:tblHeader/>{% endif %}</w:trPr>
    {% for text in row %}
      {% set column = loop.index0 %}
    <w:tc>
      <w:tcPr>
        <w:tcW w:w="{{ widths[column] }}" w:type="dxa"/>
        {% if is_header %}<w:tcBorders>{{ rule("bottom", 4) }}</w:tcBorders><w:vAlign w:val="bottom"/>{% endif %}
      </w:tcPr>
      <w:p>
        <w:pPr>
          <w:pStyle w:val="TableText"/>
          {% if stays_with_next %}<w:keepNext/>{% endif %}
          {% if numeric[column] %}<w:jc w:val="right"/>{% endif %}
        </w:pPr>
        <w:r><w:t>{{ text }}</w:t></w:r>
      </w:p>
    </w:tc>
    {% endfor %}
  </w:tr>
  {% endfor %}
</w:tbl>
{% endmacro %}
